"""The bars and the sample sizes that all searches for hazards share."""

LEVEL = 0.001  # of every test, since every table meets all of them
EXCESS = 3.0  # times as many, or as far, is clearly more, though a null holds only roughly
NEARLY_ALL = 0.9  # which leaves room for slips and missing cells
FINE = 0.2  # distinct values for each row: with fewer, a column hardly tells rows apart

MIN_CASES = 10  # rows or pairs of a kind, before their number is evidence
MIN_LEVELS = 10  # a column with fewer values is a flag or a setting, not a measurement
MIN_ROWS = 40  # with fewer, no hazard can be told from chance

LOOK = 128  # rows in a first look, which decides whether a full one is worth its time
SAMPLE = 1200  # rows, which measure a share or a correlation to within 0.03
MAX_OUTPUTS = 8  # or classes: a hazard shows in the main ones, and each costs time
MAX_CELLS = 4_000_000  # that one step compares, which bounds its time

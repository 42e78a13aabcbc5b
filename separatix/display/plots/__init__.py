"""Pictures drawn with matplotlib, which loads only when one is drawn."""

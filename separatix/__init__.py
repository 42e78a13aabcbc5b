"""Is there signal in this data, and what is the simplest kind of model that captures it?"""

"""What ``make bench`` times. ``harness.py`` says what an item is."""

"""Dates, times and intervals: the calendar, time zones, text forms and arithmetic."""

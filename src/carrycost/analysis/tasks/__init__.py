"""Cost per accepted task: add up each task, judge it, report, and compare two sets."""

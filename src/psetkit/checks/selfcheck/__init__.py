"""The visible self-check, which knows forms and no answers.

A release's setup cell holds these modules, and those that they import, pasted into one function. So they share one
namespace, and may import our other modules only relatively, at the top of the file.
"""

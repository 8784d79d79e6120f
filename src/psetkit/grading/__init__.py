"""From a submission to a result: reconcile it with the master, run it, judge the evidence, and find doubts."""

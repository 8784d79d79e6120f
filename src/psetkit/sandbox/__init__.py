"""Run notebook cells and take evidence. Nothing in this package knows an answer.

A job passes through these modules, in this order:

    in the grader       start, choice, runner, control_step, backend, clock, and then client, kernels or cluster
    the warm parent     parent, warm_up, and an enclosure: namespace_tier, landlock_tier or unconfined_tier
    a supervisor        supervisor, limits, starvation, and in the second tier tracer
    its forker          forker
    the child           worker, shell, recorder, tampering, binding; or in_kernel, in an ordinary kernel

It goes in as the records of `protocol`, and comes back as those of `results`, which only the grader reads.

What runs outside the grader may be in another Python environment. So it may import only `psetkit.checks`, NumPy,
IPython and the libraries that IPython needs.
"""

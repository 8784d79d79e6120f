"""The wait for solutions is exactly as long as the late policy leaves something to earn."""

from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from psetkit.course.settings import LatePolicy
from psetkit.records.policy import late_penalty
from psetkit.workflows.giving_out.closing import late_window

POLICIES = st.builds(
    LatePolicy,
    grace_minutes=st.sampled_from([0, 15, 3000]),
    percent_per_day=st.sampled_from([0, 0.5, 10, 30, 100 / 3, 50, 100]),
    zero_after_days=st.sampled_from([None, 0, 0.5, 5, 40]),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(POLICIES, st.sampled_from([100, 115]))
def test_the_best_work_earns_something_until_the_window_ends_and_nothing_after(policy, best):
    def earned(late_by):
        return best - late_penalty(late_by, policy, best, 100)

    window = late_window(policy, best / 100)
    if window is None:
        assert earned(timedelta(days=3000)) > 0
    else:
        assert earned(window) > 0
        assert earned(window + timedelta(seconds=1)) == 0

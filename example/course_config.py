"""All settings of this course. psetkit's docs/settings.md describes each one."""

COURSE = {"id": "my-course", "title": "My course", "time_zone": "UTC"}

ASSIGNMENTS = {
    "coins": {"points": 5, "due": "2027-03-05 23:59"},
    "rides": {"points": 30, "due": "2027-03-12 23:59", "data": ["rides.csv"]},
    "cyclists": {"points": 5, "due": "2027-03-19 23:59"},
}

# SHA-256 of each file in data/.
DATA = {"rides.csv": "3d2674641bd426185cda9a5d631654eb625f7dc76c1cc086271ed9841bfc3d63"}

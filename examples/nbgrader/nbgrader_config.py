import os
from pathlib import Path

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "regression"

# The hidden tests find the worked answers by this variable. Everything under source/ is given to
# the students, so the file stays out of it.
os.environ["WORKED_ANSWERS"] = str(Path(__file__).with_name("answers.py").absolute())

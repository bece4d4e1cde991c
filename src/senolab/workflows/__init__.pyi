from .cohort import CohortResult as CohortResult
from .cohort import run_cohort as run_cohort
from .cohort_check import CohortCheck as CohortCheck
from .cohort_check import check_cohort as check_cohort
from .corrections import export_corrections as export_corrections
from .one_slide import run_slide as run_slide

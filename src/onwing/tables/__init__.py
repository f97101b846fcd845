"""Every table, declared once."""

from onwing.tables.backtest import BACKTEST_TABLES
from onwing.tables.features import FEATURE_TABLES
from onwing.tables.inputs import INPUT_TABLES
from onwing.tables.labels import LABEL_TABLES
from onwing.tables.life import LIFE_TABLES
from onwing.tables.models import MODEL_TABLES
from onwing.tables.report import REPORT_TABLES
from onwing.tables.star import STAR_TABLES
from onwing.tables.study import STUDY_TABLES
from onwing.tables.versions import VERSION_TABLES
from onwing.tables.worklist import WORKLIST_TABLES

TABLES = {
    table.name: table
    for table in (
        *INPUT_TABLES,
        *STAR_TABLES,
        *FEATURE_TABLES,
        *LABEL_TABLES,
        *MODEL_TABLES,
        *LIFE_TABLES,
        *VERSION_TABLES,
        *BACKTEST_TABLES,
        *WORKLIST_TABLES,
        *REPORT_TABLES,
        *STUDY_TABLES,
    )
}

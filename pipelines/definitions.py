"""What ``dagster dev`` and ``onwing ui`` load. ``ONWING_FLEET`` names the fleet's folder."""

import os
from pathlib import Path

from onwing.pipelines import DEMO_FOLDER, FLEET_VARIABLE
from onwing.pipelines.assembly import definitions_for

defs = definitions_for(Path(os.environ.get(FLEET_VARIABLE, DEMO_FOLDER)))

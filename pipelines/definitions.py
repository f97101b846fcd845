"""What ``dagster dev`` and ``onwing ui`` load. ``ONWING_FLEET`` names the fleet's folder."""

import os
from pathlib import Path

from onwing.pipelines import DEMO_FOLDER, FLEET_VARIABLE
from onwing.pipelines.assembly import definitions_for
from onwing.pipelines.garbage import collect_seldom

# Each of the daemon's runs is a new process, which starts here.
collect_seldom()
defs = definitions_for(Path(os.environ.get(FLEET_VARIABLE, DEMO_FOLDER)))

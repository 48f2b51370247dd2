"""Print a line, then end in the way that --ending asks for."""

import sys
import time

from awsglue.utils import getResolvedOptions

ending = getResolvedOptions(sys.argv, ["ending"])["ending"]
print(f"glue-plus smoke test, ending: {ending}", flush=True)
if ending == "error":
    raise ValueError("failed on purpose")
if ending == "never":
    time.sleep(3600)

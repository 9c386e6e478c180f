"""One run of a sweep: python -m vpnb.runs.worker PARAMETERS.json"""

import sys
import traceback
from pathlib import Path

from vpnb.errors import VpnbError, summary
from vpnb.files import read_json
from vpnb.runs.config import Config
from vpnb.runs.jobs import FAILED
from vpnb.runs.train import train

if __name__ == "__main__":
    try:
        train(Config(**read_json(Path(sys.argv[1]))))
    except Exception as error:
        print(error if isinstance(error, VpnbError) else traceback.format_exc(), file=sys.stderr)
        sys.exit(f"\n{FAILED}{summary(error)}")

#!/bin/sh
# With this signal ignored, a write past the limit on file size fails, as one to a full disk does.
trap '' XFSZ
exec "$GREENLIGHT" "$@"

"""The audit itself: `study` prepares the homes, `games` pit attacks against releases, `run` ties it together."""

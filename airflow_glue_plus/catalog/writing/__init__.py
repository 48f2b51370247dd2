"""Writes that leave the old table or the new one, whichever call fails."""

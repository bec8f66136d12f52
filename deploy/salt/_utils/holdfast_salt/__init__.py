"""The holdfast client that the ext_pillar, master_tops and engine modules share."""

"""Square-root sigma-point filters for any model. Nothing here knows a digester."""

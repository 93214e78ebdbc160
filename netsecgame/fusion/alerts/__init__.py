"""Real IDS alerts: read them, fuse them under a model, and fit that model to labelled ones."""

from netsecgame.fusion.alerts.fitting import Fitted, fit
from netsecgame.fusion.alerts.fusing import Fused, fuse
from netsecgame.fusion.alerts.reading import Alerts, read_alerts
from netsecgame.fusion.alerts.schema import AlertModel, load_model

__all__ = ["AlertModel", "Alerts", "Fitted", "Fused", "fit", "fuse", "load_model", "read_alerts"]

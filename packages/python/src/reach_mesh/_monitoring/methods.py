"""What the mesh has done and how it stands, for both sides. Each covers the capabilities that the caller may read."""

from reach_mesh._facade import Facade, awaitable, blocking
from reach_mesh._monitoring.alerts import alerts
from reach_mesh._monitoring.queues import queues
from reach_mesh._monitoring.totals import totals


class Monitoring(Facade):
    totals = blocking(totals)
    queues = blocking(queues)
    alerts = blocking(alerts)


class AsyncMonitoring(Facade):
    totals = awaitable(totals)
    queues = awaitable(queues)
    alerts = awaitable(alerts)

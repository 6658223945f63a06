"""An agent with a tracer of its own, set up as any Python program's is."""

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from reach_mesh import MeshAgent, Task

provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(OTLPSpanExporter()))
trace.set_tracer_provider(provider)
agent = MeshAgent("researcher")


@agent.capability("research")
async def research(input: object, task: Task) -> object:
    with trace.get_tracer("researcher").start_as_current_span("in Python"):
        return await task.call("crm.lookup", input)


agent.run(on_ready=lambda _: print("ready", flush=True))

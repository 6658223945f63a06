import math

from reach_mesh._agent.failure import RetryAfterError

_MAX_WAIT = 3600
_MAX_CAUSES = 16


def retry_after_of(error: BaseException) -> RetryAfterError | None:
    """If a provider's 429 led to it. The clients of OpenAI and Anthropic, httpx and LiteLLM raise them in one shape."""
    link: BaseException | None = error
    for _ in range(_MAX_CAUSES):
        if link is None:
            break
        response = getattr(link, "response", None)
        if 429 in (getattr(link, "status_code", None), getattr(response, "status_code", None)):
            # OpenAI's 429 for an empty account, which no wait will fill.
            if getattr(link, "code", None) == "insufficient_quota":
                break
            header = (getattr(response, "headers", None) or {}).get("retry-after", "")
            return RetryAfterError(_seconds_in(header), f"the model's provider answered 429: {link}")
        link = link.__cause__
    return None


def _seconds_in(header: str) -> float:
    """0, which asks for the usual backoff, if it is no number."""
    try:
        seconds = float(header)
    except ValueError:
        return 0
    return min(seconds, _MAX_WAIT) if 0 < seconds < math.inf else 0

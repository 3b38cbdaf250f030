"""From a result to the request that production sends, and the proof that it ranks as measured."""

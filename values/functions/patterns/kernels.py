"""Makes kernels of the column searches, which answer only for rows of ASCII."""

from collections.abc import Callable

from ...codecs import codec
from ...columns import Chunk
from ...datum import Datum
from ...kernels import compute, patched, to_numpy
from ..declare import CallSite
from ..vectorize import Kernel, on_strings


def ascii_kernel(search: Callable[..., Chunk | None], definition: Callable[..., Datum]) -> Kernel:
    """`search` takes a column and the constants. The other rows go to the `definition`."""

    def kernel(site: CallSite, *arguments: object) -> Chunk | None:
        def on_column(texts: Chunk, *constants: object) -> Chunk | None:
            def by_definition(rest: Chunk) -> Chunk:
                results = [definition(site, text, *constants) for text in rest.to_pylist()]
                return codec(site.result_type).to_column(results)

            if (found := search(texts, *constants)) is None:
                return None
            is_ascii = to_numpy(compute("string_is_ascii", texts), for_null=True)
            return patched(found, ~is_ascii, texts, by_definition)

        return on_strings(on_column)(*arguments)

    return kernel

"""What `bench.ask` returns."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from bench._analysis.run import Run


class Answer:
    """As text it is the verdict. A notebook shows that with a chart."""

    def __init__(self, run: "Run", frame: "pd.DataFrame") -> None:
        self._run = run
        self.frame = frame
        """One row for each case, with the columns of ``results.csv``."""

    def __repr__(self) -> str:
        from bench._report.untimed import reasons_and_notes

        return "\n".join([*self.frame.attrs["verdicts"].values(), *reasons_and_notes(self._run)])

    def _repr_html_(self) -> str:
        from base64 import b64encode

        from bench._report.document import compose
        from bench._report.plots.images import render

        headline, *points = map(escape, repr(self).splitlines())
        parts = [f"<p><strong>{headline}</strong></p>", *(f"<p>{point}</p>" for point in points)]
        for plot in compose([self._run], {}, ()).all_plots[:1]:
            source = f"data:image/png;base64,{b64encode(render(plot).png).decode()}"
            parts.append(f'<img src="{source}" alt="{escape(plot.title)}" width="720">')
        return "\n".join(parts)

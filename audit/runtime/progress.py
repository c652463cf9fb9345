"""Progress bars with the time left, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn


@contextmanager
def bars() -> Iterator[Callable[[str], Callable[[float], None]]]:
    """Gives a function that adds a titled bar, and returns the function that sets its share done."""
    console = Console(stderr=True)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_interactive) as progress:

        def bar(title: str) -> Callable[[float], None]:
            task = progress.add_task(title, total=1)
            return lambda share_done: progress.update(task, completed=share_done, visible=share_done < 1)

        yield bar

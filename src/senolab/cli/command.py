"""What every command does with its options: repeats, the names of outputs, and --overwrite."""

from functools import cache
from itertools import pairwise
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from senolab.errors import InputError, notify
from senolab.store.files import check_page_name, check_table_name
from senolab.store.overwriting import overwriting

_OUTPUTS = {"--out", "--report", "--export"}


def use_shared_rules(app: typer.Typer) -> None:
    """Apply to every command of `app` and of its groups."""
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            use_shared_rules(group.typer_instance)


@cache
def _overwrite_flag() -> list[Any]:
    """Typer makes options only from a function's signature."""
    text = "Also replace files that senolab did not write, or that were edited."
    holder = typer.Typer(add_completion=False)

    @holder.command()
    def _(overwrite: Annotated[bool, typer.Option("--overwrite", help=text)] = False) -> None:
        pass

    return list(typer.main.get_command(holder).params)


class _Command(TyperCommand):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        if any(option.opts[0] in _OUTPUTS for option in self.params):
            self.params += _overwrite_flag()

    def parse_args(self, ctx: typer.Context, args: list[str]) -> list[str]:  # type: ignore[override]
        words = [word for argument in args for word in argument.split("=", 1)]
        for option in self.params:
            if isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                values = {value for word, value in pairwise(words) if word in option.opts}
                _check_repeats(option, values)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: typer.Context) -> Any:  # type: ignore[override]
        if ctx.params.pop("overwrite", False):
            ctx.with_resource(overwriting())
        for option in self.params:  # the writers check names too, but only after the work
            path = ctx.params.get(option.name or "")
            if path and option.metavar == "FILE.html":
                check_page_name(path)
            elif path and option.opts == ["--out"] and option.metavar in ("FILE", "FILE.csv"):
                check_table_name(path)
        return super().invoke(ctx)


def _check_repeats(option: TyperOption, values: set[str]) -> None:
    name, takes_list = option.opts[0], "," in (option.metavar or "")
    if len(values) < 2:
        return
    if takes_list or name == "--against":
        remedy = "with commas between its values" if takes_list else "and run again for each"
        raise InputError(
            f"{name} is given more than once, and only the last would be used. Give it once, "
            f"{remedy}."
        )
    notify(f"{name} is given more than once. Only the last is used.")  # scripts override so

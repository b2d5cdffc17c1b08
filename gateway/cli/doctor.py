"""`peergate doctor`."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator

from channels.findings import Finding
from gateway.checkup import machine, tools
from gateway.checkup.channels import check_channel
from gateway.checkup.embedding import check_embedding
from gateway.checkup.models import check_model
from gateway.checkup.risks import risks
from gateway.checkup.running import Check, in_thread, listed, run, show
from gateway.config.load import NoModel, load
from gateway.config.model import Config
from gateway.home import Fatal, Home
from runtime.roles import RoleProblem, load_role, role_files


def doctor(home: Home, options: argparse.Namespace) -> None:
    if not options.timeout > 0:
        raise Fatal("--timeout takes a number of seconds above 0.")
    config, verdict = _configuration(home)
    seconds = options.timeout
    checks = [
        Check("config", listed([verdict])),
        *(_checks(home, config, options) if config else ()),
        Check("home", in_thread(lambda: machine.permissions(home))),
        Check("disk", in_thread(lambda: machine.disk(home))),
        *_storage(home, config, seconds),
    ]
    heard = (lambda *_: None) if options.json else show
    found = run(checks, seconds, config.redact if config else str, heard)
    counts = Counter(finding.level for _, finding in found)
    failed = bool(counts["error"] or (options.strict and counts["warning"]))
    if options.json:
        rows = [{"check": c, "level": f.level, "text": f.text, "fix": f.fix} for c, f in found]
        print(json.dumps({"ok": not failed, "findings": rows}, indent=2))
    else:
        print(f"\n{counts['error']} error(s), {counts['warning']} warning(s).")
    sys.exit(int(failed))


def _configuration(home: Home) -> tuple[Config | None, Finding]:
    try:
        config = load(home)
    except NoModel:
        return None, Finding("error", "No model is configured.", "Run `peergate setup`.")
    except Fatal as error:
        fix = "Correct that, and run this again for the checks that need the configuration."
        return None, Finding("error", str(error), fix)
    if home.config.exists():
        return config, Finding("ok", f"{home.config} is valid.")
    return config, Finding("ok", "There is no file, and the variables are enough.")


def _checks(home: Home, config: Config, options: argparse.Namespace) -> Iterator[Check]:
    role_models, faults = _roles(home, config)
    yield Check("roles", listed(faults))
    if options.offline:
        text = "Models, channels and MCP servers were not tried."
        yield Check("network", listed([Finding("note", text, "Run this without --offline.")]))
    else:
        yield from _models(config, role_models)
        yield from (check_channel(home, name, each) for name, each in config.channels.items())
        yield from (tools.check_mcp(home, config, name) for name in config.mcp)
    if not (config.channels or config.workflows):
        text = "There is none, so the only chat is in the terminal."
        yield Check("channel", listed([Finding("note", text, "Add one with `peergate setup`.")]))
    else:
        yield Check("gateway", machine.gateway(home, config))
    yield Check("sandbox", in_thread(lambda: tools.sandbox(home, config)))
    yield check_embedding(home, config.memory, options.download)
    yield Check("access", in_thread(lambda: machine.owners(home, config)))
    yield Check("risk", listed(risks(config)))


def _storage(home: Home, config: Config | None, seconds: float) -> Iterator[Check]:
    if config and config.cluster:
        from gateway.checkup import cluster

        yield from cluster.checks(home, config, config.cluster)
    elif config or not home.token:
        # It stops by itself, and says that being large is no fault.
        findings = in_thread(lambda: machine.database(home, seconds))
        yield Check("database", findings, seconds=seconds + 5)


def _roles(home: Home, config: Config) -> tuple[list[str], list[Finding]]:
    """The models that they name, and what is wrong with them."""
    models, faults = [], []
    for name in role_files(home.roles):
        try:
            model = load_role(home.roles, name).model
        except RoleProblem as error:
            faults.append(Finding("error", f"{error}.", "Correct the file, or remove it."))
        else:
            if config.knows(model):
                models.append(model)
            elif model:
                text = f"roles/{name}.md names the model {model}, which is no provider's."
                faults.append(Finding("error", text, "Write a provider's id, a slash and a model."))
    return models, faults


def _models(config: Config, of_roles: list[str]) -> Iterator[Check]:
    defaults = config.defaults
    named = (*config.offered_models, defaults.flash_model, *defaults.fallback_models, *of_roles)
    of_steps = (step.model for flow in config.workflows.values() for step in flow.steps)
    refs = [ref for ref in dict.fromkeys([*named, *of_steps]) if ref and config.knows(ref)]
    yield from (check_model(config, ref) for ref in refs)
    if defaults.transcription_model:
        refs.append(defaults.transcription_model)
        yield check_model(config, defaults.transcription_model, listens=True)
    for provider in config.providers:
        if not any(ref.startswith(f"{provider.id}/") for ref in refs):
            finding = Finding(
                "note", "No model of it is named, so none was tried.", "Set `models`."
            )
            yield Check(f"provider {provider.id}", listed([finding]))

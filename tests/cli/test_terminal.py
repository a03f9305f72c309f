from edgeskin.cli import terminal


def test_a_log_gets_whole_lines_and_only_from_a_long_task(monkeypatch, capsys):
    progress = terminal.TerminalProgress()
    list(progress.track("Quick", range(4), 4))
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(terminal, "_LOG_EVERY_S", 1e-9)
    list(progress.track("Slow", range(4), 4))
    lines = capsys.readouterr().err.split("\n")
    assert [line.split("|")[0::2] for line in lines[-4:-1]] == [
        ["Slow ", f" {percent}%, 00:00 left"] for percent in (25, 50, 75)
    ]

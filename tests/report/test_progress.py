from prosodykit.report.layout import Grid
from prosodykit.report.progress import LogProgress, terminal_progress
from prosodykit.report.terminal import print_blocks


def test_a_log_hears_of_a_long_step_every_half_minute_and_of_a_quick_one_never():
    lines, now_s = [], [0]
    progress = LogProgress(lines.append, lambda: now_s[0])
    for step, total, seconds in (("Reading", 29, 29), ("Fitting", 300, 70), ("Finding", None, 30)):
        progress.start(step, total)
        for _ in range(seconds):
            now_s[0] += 1
            progress.advance()
    assert lines == [
        "Fitting: 10% in 30 s, about 4 min left",
        "Fitting: 20% in 60 s, about 4 min left",
        "Finding: 30 s so far",
    ]


def test_users_words_reach_the_terminal_as_text(capsys):
    word = "[red]a\x1b[2J:smile:"
    with terminal_progress() as progress:
        progress.say(word)
    print_blocks(word, Grid([word], [[word]]))
    out, err = capsys.readouterr()
    assert (out.count(r"[red]a\x1b[2J:smile:"), err) == (3, "[red]a\\x1b[2J:smile:\n")

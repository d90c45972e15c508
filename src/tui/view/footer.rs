//! The bottom line: what is being typed, a notice, or else the keys that matter now.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use super::draw_lines;
use crate::text::{count, one_line, sanitize, tail};
use crate::tui::keymap::{Action, Context};
use crate::tui::reader::wrap::paragraph;
use crate::tui::state::{App, Notice, Prompt, Purpose, Tab, Tone};
use crate::tui::theme;
use crate::verdict::Profile;
use crate::worker::Refinement;

pub fn draw(app: &App, area: Rect, buffer: &mut Buffer) {
    match (&app.prompt, &app.notice) {
        (Some(prompt), _) => draw_prompt(prompt, area, buffer),
        (_, Some(notice)) => draw_notice(notice, area, buffer),
        _ => hints(app, area.width.into()).render(area, buffer),
    }
}

fn draw_prompt(prompt: &Prompt, area: Rect, buffer: &mut Buffer) {
    let (name, advice) = match prompt.purpose {
        Purpose::Filter { .. } => (
            " filter ",
            "words  agent:x  finding:x  text:x  steps:>9  -not",
        ),
        Purpose::FailureType => (
            " type ",
            "a code such as 2.6, or a word; nothing removes it",
        ),
        Purpose::Note => (" note ", "enter saves, esc cancels"),
        Purpose::Search { .. } => (" search ", "a regular expression"),
    };
    let (typed, cursor) = (sanitize(prompt.input.value()), prompt.input.cursor());
    let before: String = typed.chars().take(cursor).collect();
    let mut after = typed.chars().skip(cursor);
    let line = Line::from(vec![
        Span::styled(name, theme::KEY),
        Span::raw(tail(
            &before,
            usize::from(area.width).saturating_sub(name.len() + 1),
        )),
        Span::styled(after.next().unwrap_or(' ').to_string(), theme::SELECTED),
        Span::raw(after.collect::<String>()),
    ]);
    let room = usize::from(area.width).saturating_sub(line.width() + 2);
    let note = match &prompt.objection {
        Some(objection) => Span::styled(one_line(objection, room), theme::BAD),
        None => Span::styled(one_line(advice, room), theme::MUTED),
    };
    line.render(area, buffer);
    Line::from(note).right_aligned().render(area, buffer);
}

/// Grows upwards, so that a long path is shown whole.
fn draw_notice(notice: &Notice, area: Rect, buffer: &mut Buffer) {
    let style = match notice.tone {
        Tone::Plain => Style::new(),
        Tone::Good => theme::GOOD,
        Tone::Bad => theme::BAD,
    };
    let lines = paragraph(&format!(" {}", notice.text), style, area.width.into());
    let height = u16::try_from(lines.len())
        .unwrap_or(u16::MAX)
        .min(area.bottom());
    let area = Rect {
        y: area.bottom() - height,
        height,
        ..area
    };
    Clear.render(area, buffer);
    draw_lines(lines, area, buffer);
}

/// What the models are doing and where, unless it is the embedded profile on the CPU.
fn status(app: &App) -> Option<Span<'static>> {
    let is_named_above = (app.open.as_ref()).is_some_and(|open| !open.panels.agents.is_empty());
    let engine = app.engine.filter(|_| !is_named_above);
    let (text, style) = match (&app.refinement, engine) {
        (Some(Refinement::Loading), _) => ("minilm loading…".into(), theme::FOCUS),
        (
            Some(Refinement::Underway {
                percent,
                waiting: 0,
            }),
            _,
        ) => (format!("minilm {percent}%"), theme::FOCUS),
        (Some(Refinement::Underway { percent, waiting }), _) => (
            format!("minilm {percent}%, then {waiting} more"),
            theme::FOCUS,
        ),
        (Some(Refinement::Failed(_)), _) => ("no minilm".into(), theme::CAUTION),
        (_, None | Some((Profile::Embedded, "cpu"))) => return None,
        (_, Some((profile, device))) => (format!("{} · {device}", profile.name()), theme::MUTED),
    };
    Some(Span::styled(format!(" {text} "), style))
}

/// Where they do not all fit, the hints in the middle go first.
fn hints(app: &App, columns: usize) -> Line<'static> {
    use Action::*;
    let hint = |actions: &[Action], meaning: &str, style| {
        let keys: Vec<_> = actions
            .iter()
            .map(|&action| app.keys.key_for(action))
            .collect();
        Line::from(vec![
            Span::styled(format!(" {}", keys.join("/")), theme::KEY),
            Span::styled(format!(" {meaning} "), style),
        ])
    };
    let plain = |actions: &[Action], meaning: &str| hint(actions, meaning, theme::MUTED);
    let mut hints = match app.context() {
        Context::Overlay => vec![plain(&[Down, Up], "scroll"), plain(&[Back], "close")],
        Context::List => {
            let triage = &app.triage;
            let mut hints = vec![
                plain(
                    &[Open],
                    if triage.tab == Tab::Runs {
                        "open"
                    } else {
                        "list runs"
                    },
                ),
                plain(
                    &[NextView],
                    ["groups", "agents", "runs"][triage.tab as usize],
                ),
                plain(&[Filter], "filter"),
            ];
            let is_narrowed = triage.scope.is_some() || !triage.filter.is_empty();
            hints.extend(is_narrowed.then(|| plain(&[Back], "back")));
            hints.push(plain(&[SearchRuns], "search"));
            hints.extend((triage.tab == Tab::Runs).then(|| plain(&[Sort], "sort")));
            hints.extend((triage.tab == Tab::Runs).then(|| plain(&[Compare], "compare")));
            hints
        }
        Context::Preview => vec![
            plain(&[Export], "copy"),
            plain(&[EarlierCut, LaterCut], "cut"),
            plain(&[NextFormat], "format"),
            plain(&[EditNote], "note"),
            plain(&[Back], "back"),
            plain(&[KeepSecrets], "secrets"),
        ],
        Context::Comparison => vec![
            plain(&[NextMatch, PreviousMatch], "difference"),
            plain(&[Open], "open step"),
            plain(&[Back], "back"),
            plain(&[TextDown, TextUp], "text"),
        ],
        Context::Run if app.open.as_ref().is_some_and(|open| open.is_zoomed) => vec![
            plain(&[Down, Up], "scroll"),
            plain(&[Back], "back"),
            plain(&[TextDown, TextUp], "step"),
            plain(&[Search], "search"),
            plain(&[NextForm], "source"),
            plain(&[Copy], "copy"),
            plain(&[Pager], "pager"),
        ],
        Context::Run => {
            let mut hints = vec![
                plain(&[Down, Up], "step"),
                plain(&[Rollback], "rollback"),
                plain(&[ToWindow], "window"),
                plain(&[MarkCause], "mark cause"),
            ];
            let probe = app.open.as_ref().map(|open| &open.probe);
            let back = match probe {
                Some(probe) if probe.search.is_some() => {
                    hints.insert(1, plain(&[NextMatch, PreviousMatch], "match"));
                    Some("clear")
                }
                Some(probe) if !probe.path.is_empty() || !probe.pins.is_empty() => Some("clear"),
                _ => app.has_list().then_some("list"),
            };
            hints.extend(back.map(|meaning| plain(&[Back], meaning)));
            hints.extend((app.runs.len() > 1).then(|| plain(&[PreviousRun, NextRun], "run")));
            hints.extend([
                plain(&[ToSender, ToReceiver], "edge"),
                plain(&[Zoom], "read"),
                plain(&[Preview], "preview"),
                plain(&[Search], "search"),
                plain(&[TracePath], "path"),
                plain(&[PinRight, PinWrong], "what if"),
                plain(&[Fold], "fold"),
                plain(&[LessCoverage, MoreCoverage], "coverage"),
            ]);
            hints.push(plain(&[ToLikeliest], "likeliest"));
            hints
        }
    };
    if app.live().is_some() && app.overlay.is_none() {
        hints.insert(
            1,
            match app.is_following {
                true => hint(&[Follow], "following", theme::GOOD),
                false => plain(&[Follow], "follow"),
            },
        );
    }
    let warnings = app.warnings().len();
    let mut last: Vec<_> = (warnings > 0)
        .then(|| hint(&[Warnings], &count(warnings, "warning"), theme::CAUTION))
        .into_iter()
        .collect();
    last.extend(status(app).map(Line::from));
    last.extend([plain(&[Help], "help"), plain(&[Quit], "quit")]);
    while hints.iter().chain(&last).map(Line::width).sum::<usize>() > columns
        && hints.pop().is_some()
    {}
    hints.into_iter().chain(last).flatten().collect()
}

//! IE-Prop's three local uncertainty signals. Each has a second column that says whether it is
//! present, so that a missing signal is not read as certainty.

use std::sync::LazyLock;

use regex::Regex;

use super::Table;
use crate::text::tail;
use crate::trace::{Step, Trace};

type Signal = fn(&Step) -> Option<f64>;

const SIGNALS: [(&str, &str, Signal); 3] = [
    ("signal.verbal", "signal.has_verbal", |step| {
        Some(1.0 - confidence(step)?)
    }),
    ("signal.sequence", "signal.has_sequence", |step| {
        Some(1.0 - sequence_probability(step)?)
    }),
    // No vocabulary is large enough for more.
    ("signal.entropy", "signal.has_entropy", |step| {
        Some(step.entropy?.min(20.0))
    }),
];

pub fn add(table: &mut Table, trace: &Trace) {
    for (name, presence, signal) in SIGNALS {
        let values: Vec<_> = trace.steps.iter().map(signal).collect();
        table.add(name, |i| values[i].unwrap_or(0.0) as f32);
        table.add(presence, |i| values[i].is_some());
    }
}

/// The geometric mean of the token probabilities.
fn sequence_probability(step: &Step) -> Option<f64> {
    let tokens = step.logprobs.len();
    (tokens > 0).then(|| (step.logprobs.iter().sum::<f64>() / tokens as f64).exp())
}

fn confidence(step: &Step) -> Option<f64> {
    step.confidence
        .or_else(|| stated_confidence(&step.text).filter(|_| step.kind.is_generated()))
}

/// "Confidence: 0.8", "confidence 8/10" or "80% sure", near the end of the text.
fn stated_confidence(text: &str) -> Option<f64> {
    static STATEMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let labelled =
            r#"confidence(?: level| score)?(?: is| of)?[\s:="'*>]{1,6}(\d+(?:\.\d+)?) ?(%|/10+)?"#;
        Regex::new(&format!(
            r"(?i-u){labelled}|(\d+(?:\.\d+)?) ?% (?:confident|sure|certain)"
        ))
        .ok()
    });
    // The pattern is slow on digits, and few texts can match it.
    let end = tail(text, 600).to_ascii_lowercase();
    if !end.contains('%') && !end.contains("confidence") {
        return None;
    }
    let found = STATEMENT.as_ref()?.captures_iter(&end).last()?;
    let number = |group| found.get(group)?.as_str().parse::<f64>().ok();
    let value = match (number(1), found.get(2).map(|unit| unit.as_str())) {
        (Some(value), None) => value,
        (Some(value), Some("%")) => value / 100.0,
        (Some(value), Some(scale)) => value / scale[1..].parse::<f64>().ok()?,
        (None, _) => number(3)? / 100.0,
    };
    // A bare 7 could be out of 10 or of 100.
    (value <= 1.0).then_some(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::testing::{says, trace};

    #[test]
    fn confidence_is_read_from_the_text() {
        for (text, expected) in [
            ("42. Confidence: 0.8", Some(0.8)),
            ("**Confidence:** 75%", Some(0.75)),
            (r#"{"confidence": 0.25}"#, Some(0.25)),
            ("my confidence is 9/10", Some(0.9)),
            ("I am 60% sure.", Some(0.6)),
            ("confidence: 7", None),
            ("a 95% confidence interval", None),
        ] {
            assert_eq!(stated_confidence(text), expected, "{text}");
        }
    }

    #[test]
    fn a_missing_signal_differs_from_a_certain_one() {
        let step = |logprobs| Step {
            logprobs,
            ..says("a", "text")
        };
        let logprobs = [vec![], vec![0.0], vec![0.0, 0.25_f64.ln()]];
        let mut table = Table::new(3);
        add(&mut table, &trace(logprobs.map(step)));
        assert_eq!(table.named("signal.sequence"), [0.0, 0.0, 0.5]);
        assert_eq!(table.named("signal.has_sequence"), [0.0, 1.0, 1.0]);
    }
}

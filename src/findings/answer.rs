//! The answer that each step states.

use memchr::memmem;
use rustc_hash::FxHashMap;

use crate::text::{head, tail};
use crate::trace::{Step, StepKind, Trace};

#[derive(Clone, Copy)]
pub struct Answer {
    /// Equal for steps that state the same answer.
    pub value: usize,
    /// Announced as the answer, as opposed to being the last number mentioned.
    pub explicit: bool,
}

pub fn agree(a: Option<Answer>, b: Option<Answer>) -> Option<bool> {
    Some(a?.value == b?.value)
}

pub fn stated(trace: &Trace) -> Vec<Option<Answer>> {
    let mut values = FxHashMap::default();
    let answers = trace.steps.iter().map(|step| {
        let (spelling, explicit) = spelling(step)?;
        let next = values.len();
        let value = *values.entry(spelling).or_insert(next);
        Some(Answer { value, explicit })
    });
    answers.collect()
}

/// As [`extract`], for a message. Answers come at the end, so only that is read.
pub(super) fn spelling(step: &Step) -> Option<(String, bool)> {
    (step.kind == StepKind::Message).then(|| extract(tail(&step.text, 8_000)))?
}

/// The answer in a canonical spelling, and whether it was announced as one.
fn extract(text: &str) -> Option<(String, bool)> {
    let announced = boxed(text).map(canonical).or_else(|| announced(text));
    let explicit = announced
        .filter(|answer| !answer.is_empty())
        .map(|answer| (answer, true));
    explicit.or_else(|| Some((concluding_value(tail(text, 200))?, false)))
}

/// `str::rfind` has no vector code, and most texts hold no `lead`.
fn end_of_last(text: &str, lead: &str) -> Option<usize> {
    Some(memmem::find_iter(text.as_bytes(), lead).last()? + lead.len())
}

fn boxed(text: &str) -> Option<&str> {
    let inside = &text[end_of_last(text, "\\boxed{")?..];
    let mut depth = 1;
    let end = inside.find(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        depth == 0
    })?;
    Some(&inside[..end])
}

/// What follows the last "answer is" or "answer:", up to the end of that sentence.
fn announced(text: &str) -> Option<String> {
    let lowered = text.to_ascii_lowercase();
    let ends = ["answer is", "answer:"].map(|lead| end_of_last(&lowered, lead));
    let after = text[ends.into_iter().flatten().max()?..].trim_start_matches([' ', ':', '*', '\n']);
    let sentence = head(after, 120).lines().next()?.split(". ").next()?;
    let is_brief = sentence.split_whitespace().count() <= 3 && !sentence.contains("correct");
    concluding_value(sentence).or_else(|| is_brief.then(|| canonical(sentence)))
}

/// The formula that ends `text`, or else its last number.
fn concluding_value(text: &str) -> Option<String> {
    let closed = text.trim_end_matches(['.', ' ', '\n']).strip_suffix('$');
    if let Some((_, formula)) = closed.and_then(|text| text.trim_end_matches('$').rsplit_once('$'))
    {
        return Some(canonical(formula));
    }
    let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
    let before = text[..end].trim_end_matches(|c: char| c.is_ascii_digit() || ".,/".contains(c));
    let start = before.strip_suffix('-').unwrap_or(before).len();
    Some(canonical(&text[start..end]))
}

/// Drops what does not change a value: a left-hand side, LaTeX wrapping, separators, case.
fn canonical(answer: &str) -> String {
    let mut answer = answer
        .rsplit('=')
        .next()
        .unwrap_or(answer)
        .to_lowercase()
        .replace("}{", "/");
    if answer.contains('\\') {
        for wrapping in [
            "\\dfrac", "\\frac", "\\left", "\\right", "\\textbf", "\\text", "^\\circ",
        ] {
            answer = answer.replace(wrapping, "");
        }
    }
    answer.retain(|c| !c.is_whitespace() && !"{}$\\,*!%\"'`".contains(c));
    let answer = answer.trim_end_matches('.');
    match answer.parse::<f64>() {
        Ok(number) => number.to_string(),
        Err(_) => answer.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_answer_come_out_the_same() {
        for (text, expected) in [
            (
                "so $x = \\boxed{\\dfrac{1}{2}}$, not 7",
                Some(("1/2", true)),
            ),
            (
                "The answer is 1/2. We checked 3 times.",
                Some(("1/2", true)),
            ),
            ("FINAL ANSWER: Paris", Some(("paris", true))),
            ("Therefore $f(8) = 1,200.0$.", Some(("1200", false))),
            ("It fell by -3.50 degrees", Some(("-3.5", false))),
            ("That answer is correct.", None),
            ("\\boxed{never closed", None),
        ] {
            let expected = expected.map(|(answer, explicit)| (answer.to_owned(), explicit));
            assert_eq!(extract(text), expected, "{text}");
        }
    }
}

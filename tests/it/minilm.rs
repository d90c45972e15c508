//! The `minilm` profile. The tests that need the real encoder look for it in `target/minilm`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::mock::Mock;
use crate::pty::Terminal;
use crate::support::{Sandbox, repository, skip};
use crate::synthetic::{labelled, lines, run};

const ANALYZE: &str = "analyze --json run.json --profile minilm";
const CACHE: &str = ".cache/tracedbg/embeddings-1.sqlite";

/// A home whose Hugging Face cache holds MiniLM, with a run in it.
fn home_with_minilm() -> Option<Sandbox> {
    let encoder = repository("target/minilm");
    if !encoder.join("model.safetensors").exists() {
        skip("MiniLM is absent; run `tracedbg models fetch --encoder target/minilm`");
        return None;
    }
    let sandbox = home();
    let model = ".cache/huggingface/hub/models--sentence-transformers--all-MiniLM-L6-v2";
    let snapshots = sandbox.path().join(model).join("snapshots");
    fs::create_dir_all(&snapshots).unwrap();
    symlink(encoder, snapshots.join("0123abc")).unwrap();
    Some(sandbox)
}

fn home() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("run.json", run("depot", 1).to_string());
    sandbox
}

#[test]
fn without_minilm_the_message_names_the_remedy_and_the_embedded_scores_stay() {
    let sandbox = home();
    assert!(sandbox.said(ANALYZE, 1).contains("tracedbg models fetch"));
    assert!(!sandbox.path().join(".cache").exists());
    let mut terminal = Terminal::tracedbg(&sandbox, &["run.json", "--profile", "minilm"]);
    terminal.wait_until(|screen| screen.contains("estimated") && screen.contains("models fetch"));
    assert!(terminal.keys("q").finish().success());
}

#[test]
fn a_download_that_fails_or_differs_from_the_published_file_is_not_kept() {
    for (status, cause) in [(200, "its SHA-256 is"), (503, "503")] {
        let sandbox = home();
        let mut fetch = sandbox.tracedbg();
        let hub = Mock::start(move |_, _| Some((status, json!({}))));
        fetch.env("HF_ENDPOINT", hub.url);
        let failed = fetch.args(["models", "fetch"]).assert().code(1);
        let said = String::from_utf8_lossy(&failed.get_output().stderr);
        assert!(said.contains(cause) && said.contains("--encoder"), "{said}");
        let folder = sandbox.path().join(".cache/tracedbg/all-MiniLM-L6-v2");
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    }
}

#[test]
fn vectors_match_those_of_sentence_transformers() {
    let Some(sandbox) = home_with_minilm() else {
        return;
    };
    let reference = fs::read(repository("tests/reference/minilm.json")).unwrap();
    let reference: Value = serde_json::from_slice(&reference).unwrap();
    sandbox.write("run.json", reference.to_string());
    let steps = reference["steps"].as_array().unwrap();
    for (precision, least) in [("f32", 0.9999), ("fastest", 0.99)] {
        sandbox.printed(&format!(
            "models time run.json --profile minilm --precision {precision} --vectors out"
        ));
        let bytes = fs::read(sandbox.path().join("out")).unwrap();
        assert_eq!(bytes.len(), steps.len() * 384 * 4);
        for (step, row) in steps.iter().zip(bytes.as_chunks::<4>().0.chunks(384)) {
            let expected = step["vector"].as_array().unwrap().iter();
            let products = (expected.zip(row))
                .map(|(a, &b)| a.as_f64().unwrap() * f64::from(f32::from_le_bytes(b)));
            let cosine: f64 = products.sum();
            assert!(cosine >= least, "{precision}: {cosine}");
        }
    }
}

#[test]
fn the_cache_changes_no_score_and_damage_to_it_only_warns() {
    let Some(sandbox) = home_with_minilm() else {
        return;
    };
    let uncached = sandbox.printed(&format!("{ANALYZE} --cache-size 0"));
    assert_eq!(uncached[0]["profile"], "minilm");
    assert!(!sandbox.path().join(CACHE).exists());
    for _ in 0..2 {
        assert_eq!(sandbox.printed(ANALYZE), uncached);
    }
    assert!(sandbox.path().join(CACHE).exists());
    sandbox.write(CACHE, "no database ".repeat(999));
    let damaged = sandbox.printed(ANALYZE).remove(0);
    assert_eq!(damaged["steps"], uncached[0]["steps"]);
    assert!(damaged["warnings"].to_string().contains("was damaged"));
}

#[test]
fn on_screen_the_scores_become_those_of_minilm() {
    let Some(sandbox) = home_with_minilm() else {
        return;
    };
    let last_risk = |line: &Value| {
        let risk = format!("{:.2}", line["steps"][9]["risk"].as_f64().unwrap());
        format!("risk {}", risk.trim_start_matches('0'))
    };
    let mut terminal = Terminal::tracedbg(&sandbox, &["run.json", "--profile", "minilm"]);
    terminal
        .wait_for("minilm · cpu")
        .keys("G")
        .wait_for("10/10");
    terminal.wait_for(&last_risk(&sandbox.printed(ANALYZE)[0]));
    assert!(terminal.keys("q").finish().success());
}

#[test]
fn a_model_trained_on_joint_edges_brings_its_profile_and_is_refused_by_the_other() {
    let Some(sandbox) = home_with_minilm() else {
        return;
    };
    sandbox.write("runs.jsonl", lines((0..12).map(|n| labelled("depot", n))));
    let train = "train runs.jsonl --only risk --joint-edges --out mine";
    assert!(sandbox.said(train, 1).contains("needs --profile minilm"));
    sandbox.said(&format!("{train} --profile minilm"), 0);
    let analyze = "analyze --json run.json --model mine";
    let line = sandbox.printed(analyze).remove(0);
    assert_eq!(line["profile"], "minilm");
    assert_ne!(line["edges"], sandbox.printed(ANALYZE)[0]["edges"]);
    let refusal = sandbox.said(&format!("{analyze} --profile embedded"), 1);
    assert!(refusal.contains("trained for --profile minilm"));
}

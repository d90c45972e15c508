//! Tests that drive the built binary, and checks on the source tree.
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod analyze;
mod export;
mod formats;
mod investigate;
mod judge;
mod layers;
mod learn;
mod library;
mod minilm;
mod mock;
mod pty;
mod reference;
mod screen;
mod stored;
mod support;
mod synthetic;
mod triage;
mod watch;

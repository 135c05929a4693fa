//! `cargo run --bin mutate TARGET SECONDS [SEED]`: fuzzing on stable Rust, with no coverage to steer it.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use landgate_fuzz::Target;

const ODD: [&str; 12] = [
    "é",
    "İ",
    "\u{feff}",
    "\u{2003}",
    "𝒳",
    "\r\n",
    "\0",
    "\t",
    "\\",
    "-1",
    "99999999999999999999",
    "\n",
];
/// As deep a stack as the engine gives its outlines; every other parser has the main thread's.
const STACKS: [usize; 2] = [8 << 20, 64 << 20];

static PLACE: Mutex<String> = Mutex::new(String::new());

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().collect();
    let target = Target::named(args.get(1).map_or("", String::as_str));
    let number = |index: usize| args.get(index).map(|it| it.parse().expect("a whole number"));
    let (time, seed) = (Duration::from_secs(number(2).unwrap_or(60)), number(3).unwrap_or(1));
    std::panic::set_hook(Box::new(|panic| {
        *PLACE.lock().unwrap() = panic.location().map(ToString::to_string).unwrap_or_default();
    }));
    let thread = std::thread::Builder::new().stack_size(STACKS[usize::from(target.is_outline)]);
    thread.spawn(move || fuzz(target, time, seed)).unwrap().join().unwrap()
}

fn fuzz(target: &Target, time: Duration, seed: u64) -> ExitCode {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut panics: BTreeMap<String, Vec<u8>> = BTreeMap::new();
    let (started, mut runs, mut slowest) = (Instant::now(), 0_u64, (Duration::ZERO, 0));
    while started.elapsed() < time {
        let input = mutated(target.samples, &mut random);
        let began = Instant::now();
        if std::panic::catch_unwind(|| (target.run)(&input)).is_err() {
            let shortest = panics.entry(PLACE.lock().unwrap().clone()).or_insert(input.clone());
            if input.len() < shortest.len() {
                shortest.clone_from(&input);
            }
        }
        slowest = slowest.max((began.elapsed(), input.len()));
        runs += 1;
    }
    println!(
        "{}: {runs} inputs; the slowest took {:?} for {} bytes",
        target.name, slowest.0, slowest.1
    );
    for (place, input) in &panics {
        println!("panic at {place}: b\"{}\"", input.escape_ascii());
    }
    if panics.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn mutated(samples: &[&str], random: &mut fastrand::Rng) -> Vec<u8> {
    let sample = |random: &mut fastrand::Rng| samples[random.usize(..samples.len())].as_bytes();
    let span = |random: &mut fastrand::Rng, length: usize, most: usize| {
        let start = random.usize(..=length);
        start..length.min(start + random.usize(..=most))
    };
    let mut input = sample(random).to_vec();
    for _ in 0..1 << random.usize(..4) {
        let (at, other) = (span(random, input.len(), 6), sample(random));
        let piece = match random.usize(..200) {
            // Many repeats make deep nesting and long rows.
            0 => input[at.clone()].repeat(random.usize(..3000)),
            1..5 => vec![random.u8(..)],
            5..15 => {
                input.truncate(at.start);
                continue;
            }
            15..50 => Vec::new(),
            50..90 => ODD[random.usize(..ODD.len())].into(),
            90..120 => vec![random.u8(b' '..=b'~')],
            _ => other[span(random, other.len(), 24)].to_vec(),
        };
        input.splice(at, piece);
    }
    input
}

//! A lower confidence bound on the mean score that stays valid however often it is looked at.
//!
//! Ten gamblers bet against the mean being `m`, staking a tenth to all of their wealth on each case.
//! If the mean is `m` or less, Ville's inequality gives their average wealth at most a 5% chance of
//! ever growing twentyfold. The bound is the largest `m` at which it has.

const MILLION: u32 = 1_000_000;
const STAKES: [f64; 10] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0];
const TWENTYFOLD: f64 = 20.0;

/// The 95% lower bound on the mean of scores from 0 to 1, in whole millionths.
pub fn lower(scores: impl IntoIterator<Item = f64>) -> f64 {
    fraction(lower_millionths(&sorted(scores)))
}

/// The 95% upper bound on the mean.
pub fn upper(scores: impl IntoIterator<Item = f64>) -> f64 {
    fraction(MILLION - lower_millionths(&sorted(scores.into_iter().map(|score| 1.0 - score))))
}

/// How many more scores of 1 lift the bound to `threshold`; `None` if no number does.
pub fn clean_cases_needed(scores: impl IntoIterator<Item = f64>, threshold: f64) -> Option<u32> {
    let millionths = first(0, MILLION, |m| fraction(m) >= threshold);
    if millionths == 0 {
        return Some(0);
    }
    let mean = fraction(millionths);
    let scores = sorted(scores);
    let wealth =
        STAKES.map(|stake| (log_wealth(&scores, stake, mean), gain(1.0, stake, mean).ln()));
    let enough = |more: u32| refutes(wealth.map(|(now, step)| now + f64::from(more) * step));
    enough(u32::MAX).then(|| first(0, u32::MAX, enough))
}

/// Rounding depends on the order of a product, and the bound must not.
fn sorted(scores: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut scores: Vec<f64> = scores.into_iter().collect();
    scores.sort_unstable_by(f64::total_cmp);
    scores
}

fn lower_millionths(scores: &[f64]) -> u32 {
    let stands = |m| !refutes(STAKES.map(|stake| log_wealth(scores, stake, fraction(m))));
    first(1, MILLION, stands) - 1
}

fn gain(score: f64, stake: f64, mean: f64) -> f64 {
    1.0 - stake + stake * score / mean
}

fn log_wealth(scores: &[f64], stake: f64, mean: f64) -> f64 {
    // A gain is at most a million, so 32 of them cannot overflow, and they share one logarithm.
    let product = |run: &[f64]| run.iter().map(|&score| gain(score, stake, mean)).product::<f64>();
    scores.chunks(32).map(|run| product(run).ln()).sum()
}

fn refutes(log_wealth: [f64; 10]) -> bool {
    log_wealth.iter().map(|log| log.exp()).sum::<f64>() / 10.0 >= TWENTYFOLD
}

fn fraction(millionths: u32) -> f64 {
    f64::from(millionths) / f64::from(MILLION)
}

/// The first number of `low..high` from which on `holds` is true, or `high`.
fn first(mut low: u32, mut high: u32, holds: impl Fn(u32) -> bool) -> u32 {
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}

#[cfg(test)]
mod tests {
    use std::iter::repeat_n;

    use super::*;

    fn record(passes: usize, failures: usize) -> Vec<f64> {
        repeat_n(1.0, passes).chain(repeat_n(0.0, failures)).collect()
    }

    #[test]
    fn the_bound_matches_its_reference_values() {
        for (scores, bound) in [
            (vec![], "0.000000"),
            (record(0, 5), "0.000000"),
            (record(1, 0), "0.028132"),
            (record(10, 0), "0.660719"),
            (record(18, 0), "0.792288"),
            (record(19, 0), "0.801924"),
            (record(27, 3), "0.688395"),
            (vec![0.95, 0.4, 1.0, 0.85, 0.9, 0.0, 0.75, 1.0, 0.99, 0.6], "0.395859"),
            (vec![0.9; 30], "0.782028"),
            (record(9000, 1000), "0.889906"),
        ] {
            assert_eq!(format!("{:.6}", lower(scores)), bound);
        }
        assert_eq!(format!("{:.6}", upper(record(3, 27))), "0.311605");
    }

    #[test]
    fn under_5_percent_of_histories_ever_overstate_the_rate() {
        const HISTORIES: usize = 600;
        let mut random = fastrand::Rng::with_seed(1);
        for rate in [0.5, 0.7, 0.9] {
            let mut overstated = 0;
            for _ in 0..HISTORIES {
                let scores: Vec<f64> = (0..80).map(|_| f64::from(random.f64() < rate)).collect();
                // Looked at after every case. The costly bisection runs only where it can matter.
                let high = |seen: &[f64]| {
                    refutes(STAKES.map(|stake| log_wealth(seen, stake, rate)))
                        && lower(seen.iter().copied()) > rate
                };
                overstated += usize::from((1..=scores.len()).any(|n| high(&scores[..n])));
            }
            println!("rate {rate}: {overstated} of {HISTORIES}");
            assert!((1..HISTORIES / 20).contains(&overstated), "{overstated} at {rate}");
        }
    }

    #[test]
    fn the_bounds_ignore_order_and_enclose_the_mean() {
        let mut random = fastrand::Rng::with_seed(2);
        for count in 1..60 {
            let mut scores: Vec<f64> = (0..count).map(|_| random.f64()).collect();
            let mean = scores.iter().sum::<f64>() / f64::from(count);
            let bound = lower(scores.clone());
            assert!(bound < mean && mean < upper(scores.clone()));
            random.shuffle(&mut scores);
            assert!(sorted(scores.clone()).is_sorted());
            assert_eq!(lower(scores).to_bits(), bound.to_bits());
        }
    }

    #[test]
    fn the_clean_cases_needed_are_just_enough() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..40 {
            let (passes, failures) = (random.usize(..30), random.usize(..6));
            let threshold = 0.95 * random.f64();
            let more = clean_cases_needed(record(passes, failures), threshold).unwrap() as usize;
            assert!(lower(record(passes + more, failures)) >= threshold);
            assert!(more == 0 || lower(record(passes + more - 1, failures)) < threshold);
        }
        assert_eq!(clean_cases_needed([], 0.8), Some(19));
        assert_eq!(clean_cases_needed([], 0.0), Some(0));
        assert_eq!(clean_cases_needed([], lower(record(19, 0))), Some(19));
        assert_eq!(clean_cases_needed(record(50, 0), 1.0), None);
    }
}

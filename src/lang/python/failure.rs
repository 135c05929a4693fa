//! What kind of failure an exception is.

use super::server::Raised;
use crate::evidence::Failure;
use crate::verdict::Red;

pub fn crash() -> Failure {
    Failure {
        kind: Red::Error,
        exit_code: 1,
        output: "the process ended in the middle of the test".to_owned(),
    }
}

pub fn failure(raised: &Raised) -> Failure {
    let frames = raised
        .frames
        .iter()
        .map(|frame| format!("{}:{}: {}\n", frame.path, frame.line, frame.code));
    let name = raised.types.first().map_or("Error", String::as_str);
    let output = format!("{}{name}: {}", frames.collect::<Vec<_>>().concat(), raised.message);
    Failure { kind: kind(raised), exit_code: 1, output }
}

fn kind(raised: &Raised) -> Red {
    let is = |names: &[&str]| raised.types.iter().any(|name| names.contains(&name.as_str()));
    let says = |words: &[&str]| words.iter().any(|word| raised.message.contains(word));
    let absent_attribute =
        says(&["has no attribute", "does not have the attribute"]) && !says(&["'NoneType' object"]);
    let wrong_call =
        says(&["unexpected keyword argument", "positional argument", "required keyword-only"]);
    let doctest = is(&["UnexpectedException", "MultipleDoctestFailures"]);
    if is(&["ImportError", "FixtureLookupError", "SyntaxError"])
        || raised.in_test
            && (is(&["NameError"])
                || is(&["AttributeError"]) && absent_attribute
                || is(&["TypeError"]) && wrong_call)
        || doctest
            && (absent_attribute
                || wrong_call
                || says(&["NameError", "ImportError", "ModuleNotFoundError"]))
    {
        return Red::MissingSymbol;
    }
    // `assert total().cents == 5` checks the result even when it is the attribute that is missing.
    let checking = raised.in_test
        && raised
            .frames
            .last()
            .is_some_and(|frame| frame.code.trim_start_matches("self.").starts_with("assert"));
    if checking || is(&["AssertionError", "Failed", "DocTestFailure", "MultipleDoctestFailures"]) {
        Red::Assertion
    } else {
        Red::Error
    }
}

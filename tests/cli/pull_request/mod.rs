//! Tests of pull_request.

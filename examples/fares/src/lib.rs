//! Ferry tickets, in cents.

pub fn ticket(age: u32) -> u32 {
    if age < 12 {
        return 0;
    }
    450
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn children_ride_free() {
        assert_eq!(ticket(11), 0);
    }

    #[test]
    fn everyone_else_pays() {
        assert_eq!(ticket(12), 450);
        assert_eq!(ticket(70), 450);
    }
}

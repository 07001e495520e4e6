use std::collections::BTreeSet;

use super::*;

#[test]
fn no_name_is_taken_twice() {
    assert_eq!(functions::all_names().count(), functions::all_names().collect::<BTreeSet<_>>().len());
}

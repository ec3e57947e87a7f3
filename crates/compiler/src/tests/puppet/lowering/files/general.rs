use serde_json::json;

use super::{assert_lowered, assert_refused, repo};

#[test]
fn a_notify_is_a_change_with_its_first_message() {
    assert_lowered(
        "notify",
        [
            ("loglevel => warning, withpath => true", json!({"counts_as_change": true})),
            ("message => [1, 2]", json!({"message": "1", "counts_as_change": true})),
        ],
    );
    assert!(
        repo("notify { 'a': audit => all }")
            .warnings()
            .contains("`audit` of Notify[a] has no effect")
    );
}

#[test]
fn a_schedule_becomes_the_conditions_of_what_names_it() {
    let site = "schedule { 'always': ;
          'night': range => ['22 - 4', '12:30-13'], weekday => ['Sat', '0', 'thurs'], period => daily, repeat => 2;
          'monthly': period => monthly, periodmatch => number }
        define pair() { notify { $title: } }
        notify { 'a': schedule => always; 'b': schedule => never; 'c': schedule => puppet; 'd': schedule => monthly }
        pair { 'e': schedule => night }";
    let catalog = repo(site).compile();
    let sent = json!(catalog);
    let schedules =
        sent["resources"].as_array().unwrap().iter().map(|it| &it["attributes"]["schedule"]);
    let ranges = ["22:00:00 - 04:00:00", "12:30:00 - 13:00:00"];
    assert_eq!(
        json!(Vec::from_iter(schedules)),
        json!([null, {"never": true}, {"interval": 1800}, {"once_per": "month"},
            {"ranges": ranges, "weekdays": [6, 0, 4], "interval": 43200}])
    );
    assert_eq!(
        serde_json::from_value::<cm_catalog::Catalog>(sent).unwrap().resources,
        catalog.resources
    );
}

#[test]
fn a_wrong_schedule_is_an_error() {
    assert_refused("notify", [("schedule => nightly", "a schedule that is not declared")]);
    for (attributes, wrong) in [
        ("range => '2 - 24'", "range"),
        ("weekday => 7", "weekday"),
        ("period => yearly", "period"),
        ("period => daily, repeat => 0", "repeat"),
        ("period => daily, periodmatch => number, repeat => 2", "repeat"),
    ] {
        repo(&format!("schedule {{ 's': {attributes} }} notify {{ 'a': schedule => s }}"))
            .fails(&[&format!("`{wrong}` of Schedule[s] must be")]);
    }
}

#[test]
fn purging_is_an_error() {
    repo("resources { 'host': purge => true }").fails(&["does not purge"]);
    assert_refused("tidy", [("age => '1w'", "it has no `tidy`")]);
}

#[test]
fn a_refresh_passes_through_an_anchor_and_not_through_an_empty_class() {
    for (body, kind) in
        [("", "Order"), ("anchor { 'x': }", "Restart"), ("anchor { 'x': noop => true }", "Order")]
    {
        let site = format!(
            "class c {{ {body} }} include c notify {{ 'a': }} ~> Class['c'] ~> notify {{ 'b': }}"
        );
        let edges = repo(&site).edges();
        assert_eq!(edges.last().unwrap(), &format!("a -{kind}-> b"), "{edges:?}");
    }
}

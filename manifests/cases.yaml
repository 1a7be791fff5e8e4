# What the example manifest has to answer. `reach test manifests/cases.yaml` checks it.
- name: the orders are open
  tool: query_table
  args: {table: orders}
  expect: ok

- name: the salaries are not
  tool: query_table
  args: {table: employee_compensation}
  expect: table_not_allowed

- name: nor is a table whose name only starts like an open one
  tool: query_table
  args: {table: orders_archive}
  expect: table_not_allowed

- name: a model may write its own query
  tool: query_sql
  args: {sql: select status from orders join order_items using (order_id)}
  expect: ok

- name: but no view leads it to the salaries
  tool: query_sql
  args: {sql: select * from staff_costs}
  expect: table_not_allowed

- name: and it changes nothing
  tool: query_sql
  args: {sql: delete from orders}
  expect: statement_not_allowed

- name: a refund waits for a person
  tool: refund_order
  args: {order_id: "2026120100001", amount: 19.9}
  expect: requires_approval

- name: once it is paid, a repeat pays nothing
  tool: refund_order
  args: {order_id: "2026120100001", amount: 19.9}
  approved: true
  times: 2
  expect: replayed

- name: an agent in a loop is stopped
  tool: query_order
  session: looping
  times: 11
  expect: rate_limited

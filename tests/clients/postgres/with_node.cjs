const { Pool } = require("pg");

const modes = {
  async read(link) {
    const text = "select * from orders where order_id = any($1) order by 1";
    for (const ids of [[1], [2, 3]]) {
      console.log((await link.query({ name: "some orders", text, values: [ids] })).rows);
    }
    const results = await link.query("select name from customers; select now() > '2000-01-01'");
    console.log(results.map((result) => result.rows));
    const paged = await link.query({ text: "select sku from order_items order by 1", rows: 3 });
    console.log(paged.rows);
  },

  async write(link) {
    await link.query("begin");
    const added = await link.query("insert into orders (order_id, note) values ($1, $2)", [
      30,
      { gift: "第二" },
    ]);
    console.log(added.command, added.rowCount);
    await link.query("commit");
  },

  async refused(link) {
    await link
      .query("select * from employee_compensation where id = $1", [1])
      .catch((error) => console.log(error.code));
    console.log((await link.query("select count(*) from orders")).rows[0].count);
  },
};

const pool = new Pool({ statement_timeout: 60000 });
pool.connect().then(async (link) => {
  await modes[process.argv[2]](link);
  link.release();
  await pool.end();
});

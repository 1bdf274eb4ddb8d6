// Runs one query in ClickHouse, from its makers' npm package chdb, and prints the seconds that it took after start-up.
// Usage: NODE_PATH=.../node_modules node clickhouse.js QUERY OUTPUT
const {Session} = require('chdb');

const [query, output] = process.argv.slice(2);
const session = new Session();
session.query('SELECT 1');
const start = process.hrtime.bigint();
session.query(`INSERT INTO FUNCTION file('${output}', JSONEachRow) ${query} SETTINGS engine_file_truncate_on_insert = 1,
               output_format_json_quote_64bit_integers = 0`);
console.log(Number(process.hrtime.bigint() - start) / 1e9);
session.cleanup();

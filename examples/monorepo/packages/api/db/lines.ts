import pg from "pg";
import type { Line } from "../src/orders";

const pool = new pg.Pool();

export async function findLines(orderId: string): Promise<Line[]> {
  const { rows } = await pool.query(
    "SELECT sku, quantity, unit_cents FROM order_lines WHERE order_id = $1 ORDER BY sku",
    [orderId],
  );
  return rows.map((row) => ({
    sku: row.sku,
    quantity: row.quantity,
    unitCents: Number(row.unit_cents),
  }));
}

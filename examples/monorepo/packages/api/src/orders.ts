import { findLines } from "../db/lines";
import { ApiError } from "./errors";

export interface Line {
  sku: string;
  quantity: number;
  unitCents: number;
}

export interface Order {
  id: string;
  lines: Line[];
}

export async function getOrder(id: string): Promise<Order> {
  const lines = await findLines(id);
  if (lines.length === 0) {
    throw new ApiError(404, "order_not_found", `There is no order ${id}`);
  }
  return { id, lines };
}

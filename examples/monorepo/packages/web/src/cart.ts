import type { Line } from "@shop/api";
import { formatPrice } from "./price";

export function totalCents(lines: Line[]): number {
  return lines.reduce((sum, line) => sum + line.quantity * line.unitCents, 0);
}

export function showTotal(element: HTMLElement, lines: Line[]): void {
  element.textContent = `Total: ${formatPrice(totalCents(lines))}`;
}

function (sku, values) {
  return {
    orders: Array.sum(values.map((value) => value.orders)),
    revenue: Array.sum(values.map((value) => value.revenue)),
  };
}

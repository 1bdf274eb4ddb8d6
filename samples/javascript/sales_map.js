function () {
  this.items.forEach(function (item) {
    emit(item.sku, {orders: 1, revenue: item.qty * item.price});
  });
}
